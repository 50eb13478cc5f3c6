import type { Run } from "../api/types";
import { Fact } from "../details/parts";
import { count, deviceOf, size } from "../lib/format";

export function RunFacts({ run }: { run: Run }) {
  const { detected } = run;
  if (!detected) return null;
  const options = (wanted: boolean) =>
    Object.keys(detected.recorded)
      .filter((key) => detected.recorded[key] === wanted)
      .join(", ");
  return (
    <dl className="facts card-body">
      <Fact label="Notes">{run.notes && <span className="prose">{run.notes}</span>}</Fact>
      <Fact label="Device">{deviceOf(run)}</Fact>
      <Fact label="Host">{detected.host}</Fact>
      <Fact label="Ranks">
        {detected.world_size && `${detected.ranks.length} of ${detected.world_size}`}
      </Fact>
      <Fact label="Versions">
        {Object.entries(detected.versions)
          .map((entry) => entry.join(" "))
          .join(", ")}
      </Fact>
      <Fact label="Format">{[detected.format, detected.level].filter(Boolean).join(", ")}</Fact>
      <Fact label="Recorded">{options(true)}</Fact>
      <Fact label="Not recorded">{options(false)}</Fact>
      <Fact label="Commit">{run.git_commit}</Fact>
      <Fact label="Branch">{run.git_branch}</Fact>
      <Fact label="Per step">
        {run.units_per_step && `${count(run.units_per_step)} × ${run.unit ?? "sample"}`}
      </Fact>
      <Fact label="File">
        {run.file_name} ({size(run.file_bytes)})
      </Fact>
    </dl>
  );
}
