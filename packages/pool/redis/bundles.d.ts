/** Made by scripts/build-steps/redis.mjs: the whole program of the thread that talks to Redis, as text. */
declare module "*/redis.thread.cjs" {
  const program: string;
  export default program;
}
