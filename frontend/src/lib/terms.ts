/** Labels and definitions of figures outside tables. The API describes the columns of tables. */
import type { Side } from "../api/types";

export const SIDES = ["base", "candidate"] as const;
export const SIDE_LABELS: Record<Side, string> = { base: "Base", candidate: "Candidate" };

export interface Definition {
  label: string;
  description: string;
}

const term = (label: string, description: string): Definition => ({ label, description });

export const TERMS = {
  step: term(
    "Step time",
    "The mean window of the chosen steps. Warm-up steps and the closing step are left out by default.",
  ),
  peak: term("Peak memory", "The most memory allocated at one time, over the whole file."),
  matched: term(
    "Matched",
    "The share of the time whose ops were paired with an op of the other run.",
  ),
  compute: term("Compute", "Time in which a compute kernel ran."),
  exposed_comm: term("Exposed communication", "Time in collectives that no compute kernel hid."),
  exposed_copy: term("Exposed copies", "Time in copies that no other device work hid."),
  idle: term("Idle", "Time in which the device had nothing to do."),
  host: term("Host", "Without device data, all time is host time."),
  collective: term("In collectives", "The durations of the collectives, hidden or not."),
  wait: term("Wait", "The part of the collectives spent waiting for other ranks."),
  transfer: term("Transfer", "The part of the collectives in which data moved."),
  ops: term("Op calls", "Every recorded call of an op, over the whole file."),
  kernels: term("Kernels", "Every recorded kernel, over the whole file."),
};
