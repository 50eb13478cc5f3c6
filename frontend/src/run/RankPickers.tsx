import { useQuery } from "@tanstack/react-query";
import { summaryQuery } from "../api/runs";
import type { Run, Side } from "../api/types";
import { t } from "../i18n";
import { SIDE_LABELS } from "../lib/terms";
import { DEFAULT_VIEWPORT, useUrl } from "../lib/url";
import { selecting } from "../selection/address";
import { NumberSelect } from "../ui/fields";

/** Rows and calls have other ids on another rank, and other times. */
const NO_SELECTION = { ...selecting(null), ...DEFAULT_VIEWPORT, zoom: null, page: null };

export function RankPickers({ run, side }: { run: Run; side?: Side }) {
  const url = useUrl();
  const [rankKey, deviceKey] = side ? [`${side}_rank`, `${side}_device`] : ["rank", "device"];
  const rank = url.number(rankKey);
  const summary = useQuery(summaryQuery({ id: run.id, rank })).data;
  const owner = side && SIDE_LABELS[side];
  return (
    <>
      <NumberSelect
        label={t("Rank")}
        owner={owner}
        options={run.detected?.ranks ?? []}
        value={rank}
        onChange={(value) => url.push({ ...NO_SELECTION, [rankKey]: value, [deviceKey]: null })}
      />
      <NumberSelect
        label={t("Device")}
        owner={owner}
        options={summary?.device_ids ?? []}
        value={url.number(deviceKey) ?? summary?.device_id}
        onChange={(value) => url.push({ ...NO_SELECTION, [deviceKey]: value })}
      />
    </>
  );
}
