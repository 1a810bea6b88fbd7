// A caller's program, on the types that openapi-typescript generates as `generated`.

import createClient from "openapi-fetch";
import type { components, paths } from "./generated.js";

declare const process: { argv: string[] };
const rows: {
  vectors: number[][];
  vector_labels: number[];
  records: { age: number; plan: string; member: boolean }[];
  record_labels: string[];
  split: { columns: string[]; data: (number | string | boolean)[][] };
  lists: { age: number[]; plan: string[]; member: boolean[] };
} = JSON.parse(process.argv[3]);
const client = createClient<paths>({ baseUrl: process.argv[2] });

async function probabilities(body: components["schemas"]["PredictRequest"]) {
  const { data, error } = await client.POST("/predict", { body });
  if (error) throw new Error(error.error.message);
  return typeof data === "string" ? null : data.probabilities;
}

const card = await client.POST("/train", {
  body: { features: rows.vectors, labels: rows.vector_labels },
});
const numeric = card.data!.model_id!;

const submitted = await client.POST("/train", {
  params: { header: { prefer: "respond-async" } },
  body: { features: rows.records, labels: rows.record_labels },
});
let job = submitted.data as components["schemas"]["Job"];
while (job.status === "queued" || job.status === "running") {
  await new Promise((resolve) => setTimeout(resolve, 20));
  job = (await client.GET("/jobs/{job_id}", { params: { path: { job_id: job.job_id } } })).data!;
}
const mixed = job.model_id!;

const missing = await client.GET("/models/{ref}", { params: { path: { ref: "nobody" } } });
const answers = {
  vectors: await probabilities({ model_id: numeric, features: rows.vectors }),
  vector: await probabilities({ model_id: numeric, features: rows.vectors[0] }),
  records: await probabilities({ model_id: mixed, features: rows.records }),
  record: await probabilities({ model_id: mixed, features: rows.records[0] }),
  split: await probabilities({ model_id: mixed, features: rows.split }),
  lists: await probabilities({ model_id: mixed, features: rows.lists }),
  refusal: missing.error?.error.code,
};
console.log(JSON.stringify(answers));
