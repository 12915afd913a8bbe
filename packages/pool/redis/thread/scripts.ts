/** As `draw` in local/execute.ts. A pot is void in any Redis process but the one that it was made in. */
export const DRAW = `
local key, holder, server = KEYS[1], ARGV[1], ARGV[2]
local figures = {}
for i = 1, 10 do figures[i] = tonumber(ARGV[i + 2]) or false end
local part, unspent, returning, now, untilTime, need, want, spare, keepMs, limit = unpack(figures)
local function whole(figure) return string.format('%.0f', figure) end
local function figure(field) return tonumber(redis.call('HGET', key, field) or 0) end
if not limit then
  local madeIn = redis.call('HGET', key, 'server')
  if not madeIn or (madeIn ~= server and madeIn ~= '' and server ~= '') then return {'0', '-1', '0', '0', '0'} end
  limit = figure('limit')
end

local estimate = figure('estimate:' .. holder)
if estimate > 0 then
  redis.call('HINCRBY', key, 'estimated', whole(-estimate))
  redis.call('HDEL', key, 'estimate:' .. holder)
end
local open, othersUnspent, othersReturning = {}, 0, 0
for entry, other, theirs, back, ends in (redis.call('HGET', key, 'open') or ''):gmatch('(([^,]*),(%d+),(%d+),(%d+);)') do
  if other ~= holder and tonumber(ends) > now then
    open[#open + 1] = entry
    othersUnspent, othersReturning = othersUnspent + theirs, othersReturning + back
  elseif other ~= holder then
    redis.call('HSET', key, 'estimate:' .. other, theirs)
    redis.call('HINCRBY', key, 'estimated', theirs)
  end
end
local added = figure('added')
local drawn = figure('drawn') - figure('holder:' .. holder) + part
local free = math.max(0, limit + added - drawn)
local granted = free + othersReturning >= need and 0 or free
if free >= need then
  local forStep = math.max(need, math.min(want, math.floor(free / 2)))
  granted = math.min(free, forStep + math.min(spare, math.floor(free / 32)))
end

if unspent + granted > 0 then
  open[#open + 1] = table.concat({holder, whole(unspent + granted), whole(returning + granted), whole(untilTime)}, ',') .. ';'
end
redis.call('HSET', key, 'drawn', whole(drawn + granted), 'holder:' .. holder, whole(part + granted), 'open', table.concat(open))
if part + granted == 0 then redis.call('HDEL', key, 'holder:' .. holder) end
redis.call('PEXPIRE', key, whole(keepMs))
return {whole(granted), whole(free - granted), whole(othersReturning), whole(drawn - othersUnspent - unspent), whole(added)}`;

/** The arguments: how long to keep it, how many fields to remove, those fields, and then fields and their values. */
export const WRITE = `
local removals = tonumber(ARGV[2])
for i = 3, removals + 2 do redis.call('HDEL', KEYS[1], ARGV[i]) end
for i = removals + 3, #ARGV, 2 do redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1]) end
return redis.call('PEXPIRE', KEYS[1], ARGV[1])`;

export const CLAIM = `
local claimed = redis.call('HGET', KEYS[1], ARGV[2])
if claimed then return claimed == ARGV[3] and 1 or 0 end
redis.call('HSET', KEYS[1], ARGV[2], ARGV[3])
if ARGV[4] ~= '0' then redis.call('HINCRBY', KEYS[1], 'added', ARGV[4]) end
redis.call('PEXPIRE', KEYS[1], ARGV[1])
return 1`;

export const TAKE = `
local fields = redis.call('HGETALL', KEYS[1])
redis.call('DEL', KEYS[1])
return fields`;
