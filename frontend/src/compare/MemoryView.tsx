import { useQuery } from "@tanstack/react-query";
import { compareChartQuery, type Comparison } from "../api/comparisons";
import type { Diff } from "../api/types";
import { Chart } from "../charts/Chart";
import { size } from "../lib/format";
import { ComparedRunSnapshots } from "../snapshots/ComparedRunSnapshots";
import { TablesView } from "../tables/TablesView";
import { Card } from "../ui/Card";

export function MemoryView({ diff, comparison }: { diff: Diff; comparison: Comparison }) {
  const curves = useQuery(compareChartQuery(comparison, "memory"));
  const { base, candidate } = diff.peak_allocated_bytes;
  const recorded = (base ?? candidate) !== null;
  return (
    <>
      <Card
        title="Allocated memory"
        hint={
          recorded &&
          `Diamonds mark the peaks: ${size(base)} in the base, ${size(candidate)} in the candidate.`
        }
      >
        <Chart
          figure={curves}
          whenEmpty="Neither run holds memory events. Record with profile_memory=True."
        />
      </Card>
      {recorded && (
        <TablesView
          subject={{ kind: "comparison", ...comparison }}
          only={["peak_memory", "memory"]}
        />
      )}
      <ComparedRunSnapshots diff={diff} />
    </>
  );
}
