import { GIF } from "image-size/types/gif";
import { JPG } from "image-size/types/jpg";
import { PNG } from "image-size/types/png";
import { WEBP } from "image-size/types/webp";
import type { PictureRule } from "../../../core/index.ts";

interface Size {
  width: number;
  height: number;
}

/** What a provider writes around a picture. */
const FRAME_TOKENS = 8;

const TILE = 512;
/** A picture is scaled to fit a square of the first side, and then until its shorter side fits the second. */
const TILED = { longest: 2048, shortest: 768 };
const MOST_TILES = 8;

/** Undefined unless these are the first bytes of a picture in a format that providers take. */
export function sizeOf(head: Uint8Array): Size | undefined {
  try {
    const size = [PNG, JPG, WEBP, GIF].find((format) => format.validate(head))?.calculate(head);
    return size && size.width > 0 && size.height > 0 ? size : undefined;
  } catch {
    return undefined;
  }
}

function tilesOf({ width, height }: Size): number {
  const scale = Math.min(
    1,
    TILED.longest / Math.max(width, height),
    TILED.shortest / Math.min(width, height),
  );
  const across = (side: number) => Math.ceil(Math.max(1, Math.round(side * scale)) / TILE);
  return across(width) * across(height);
}

/** A picture of unknown size counts as the largest that the model takes at that detail. */
export function pictureTokens(rule: PictureRule, size: Size | undefined, detail = "auto"): number {
  if ("tile" in rule) {
    const tiles = detail === "low" ? 0 : size ? tilesOf(size) : MOST_TILES;
    return FRAME_TOKENS + rule.base + tiles * rule.tile;
  }
  const most = (Object.hasOwn(rule.most, detail) && rule.most[detail]) || rule.most.auto;
  if (!("patch" in rule)) return FRAME_TOKENS + most;
  const patches = size ? Math.ceil(size.width / rule.patch) * Math.ceil(size.height / rule.patch) : most;
  return FRAME_TOKENS + Math.min(patches, most) * rule.factor;
}
