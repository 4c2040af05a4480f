import { appendFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

export interface Order {
  n: number;
}

export async function ship({ n }: Order): Promise<void> {
  await setTimeout(200); // the work
  appendFileSync(process.env.FINISHED ?? "finished.txt", `${n}\n`);
  console.log(`done ${n}`);
}
