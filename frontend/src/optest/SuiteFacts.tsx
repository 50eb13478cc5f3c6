import type { Suite } from "../api/types";
import { MISSING } from "../lib/format";
import { deviceNameOf } from "./labels";

/** Where and how a suite ran. */
export function SuiteFacts({ suite }: { suite: Suite }) {
  const { options, outcome, worker } = suite;
  const versions = Object.entries(outcome?.versions ?? {}).map((pair) => pair.join(" "));
  const facts = {
    Device: deviceNameOf(suite),
    Worker: worker && [worker, outcome?.device].filter(Boolean).join(" · "),
    Versions: versions.join(", "),
    "Golden mode": options?.golden_mode,
    Method: options && (options.compare ?? "default"),
    Seed: options && String(options.seed),
  };
  return (
    <dl className="card figures-line" aria-label="About this suite">
      {Object.entries(facts).map(([label, text]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{text || MISSING}</dd>
        </div>
      ))}
    </dl>
  );
}
