import { useQuery } from "@tanstack/react-query";
import { compareChartQuery, type Comparison } from "../api/comparisons";
import type { Diff } from "../api/types";
import { Chart } from "../charts/Chart";
import { t } from "../i18n";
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
        title={t("Allocated memory")}
        hint={
          recorded &&
          t("Diamonds mark the peaks: {base} in the base, {candidate} in the candidate.", {
            base: size(base),
            candidate: size(candidate),
          })
        }
      >
        <Chart
          figure={curves}
          whenEmpty={t("Neither run holds memory events. Record with profile_memory=True.")}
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
