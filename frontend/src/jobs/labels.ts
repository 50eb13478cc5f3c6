import type { Job } from "../api/types";

const KINDS: Record<string, string> = {
  ingest: "Analysis",
  device_check: "Device check",
  replay: "Memory replay",
  what_if: "What-if",
  optest: "Op tests",
};

export const kindLabel = (kind: string) => KINDS[kind] ?? kind;

export const placeOf = ({ worker, device }: Job) => [worker, device].filter(Boolean).join(" · ");

/** How long the last attempt took, once the job has ended. */
export const secondsTaken = ({ started_at, finished_at }: Job) =>
  started_at && finished_at ? (Date.parse(finished_at) - Date.parse(started_at)) / 1000 : null;
