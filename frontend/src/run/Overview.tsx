import { useQuery } from "@tanstack/react-query";
import { type RankChoice, runChartQuery } from "../api/runs";
import type { Run, Summary } from "../api/types";
import { Chart } from "../charts/Chart";
import { count, duration, percent, plural, size } from "../lib/format";
import { type Definition, TERMS } from "../lib/terms";
import { Card } from "../ui/Card";
import { Stat } from "../ui/figures";
import { Notes } from "../ui/Notices";
import { RunFacts } from "./RunFacts";
import { deviceShares } from "./shares";

const shareOf = ({ label, description }: Definition, hasSteps: boolean) => ({
  label,
  description: `${description} As a share of ${
    hasSteps ? "all recorded steps" : "the time from the first device work in the file to the last"
  }.`,
});

export function Overview({ run, rank, summary }: { run: Run; rank: RankChoice; summary: Summary }) {
  const steps = useQuery(runChartQuery(rank, "steps"));
  const memory = useQuery(runChartQuery(rank, "memory"));
  const { unattributed, peak_reserved_bytes: reserved } = summary;
  const ranks = run.detected?.ranks ?? [];
  const hasSteps = summary.steps.length > 0;
  const recorded = hasSteps
    ? `${plural(summary.steps.length, "step")} recorded`
    : "no step markers";
  return (
    <>
      <dl className="card stats">
        <Stat term={TERMS.step} detail={ranks.length > 1 ? `of rank ${ranks[0]}` : recorded}>
          {duration(run.step_us)}
        </Stat>
        {deviceShares(summary).map(({ part, us, share }) => (
          <Stat
            key={part}
            term={shareOf(TERMS[part], hasSteps)}
            detail={`${duration(us)} in ${hasSteps ? "all steps" : "the file"}`}
          >
            {percent(share)}
          </Stat>
        ))}
        <Stat term={TERMS.peak} detail={reserved ? `${size(reserved)} reserved` : undefined}>
          {size(summary.peak_allocated_bytes)}
        </Stat>
        <Stat term={TERMS.ops}>{count(summary.op_count)}</Stat>
        <Stat
          term={TERMS.kernels}
          detail={summary.kernel_us ? duration(summary.kernel_us) : undefined}
        >
          {count(summary.kernel_count)}
        </Stat>
      </dl>
      <div className="two-columns">
        <Card title="Steps">
          <Chart figure={steps} />
        </Card>
        <Card title="Memory">
          <Chart figure={memory} whenEmpty="Record with profile_memory=True to see memory." />
        </Card>
        <Card title="About this run">
          <RunFacts run={run} />
        </Card>
        <div className="stack">
          {unattributed.length > 0 && (
            <Card
              title="Work outside ops"
              hint="No recorded op launched it. The tree lists it in buckets."
            >
              <table className="list">
                <thead>
                  <tr>
                    <th>Bucket</th>
                    <th className="number">Count</th>
                    <th className="number">Device time</th>
                  </tr>
                </thead>
                <tbody>
                  {unattributed.map((bucket) => (
                    <tr key={bucket.name}>
                      <td>{bucket.name}</td>
                      <td className="number">{count(bucket.count)}</td>
                      <td className="number">{duration(bucket.device_us)}</td>
                    </tr>
                  ))}
                </tbody>
              </table>
            </Card>
          )}
          {summary.notes.length > 0 && (
            <Card title="About the data">
              <Notes texts={summary.notes} />
            </Card>
          )}
        </div>
      </div>
    </>
  );
}
