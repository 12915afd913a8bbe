// The thread behind `StoreReader`. Each answer comes from a fresh snapshot of the store.
import { parentPort, workerData } from "node:worker_threads";
import { openToRead } from "../store/index.ts";
import { orFailure } from "./answer.ts";
import type { Question } from "./store-reader.ts";
import { answerView } from "./views.ts";

const reader = await openToRead(workerData);

parentPort?.on("message", async ({ view, search }: Question) => {
  const answer = reader.read((runs) => answerView(runs, view, new URLSearchParams(search)));
  parentPort?.postMessage(await answer.catch(orFailure));
});
