import { fetchOps, type RankChoice } from "../api/runs";
import { CallsView } from "../calls/CallsView";
import { CALL_PAGE_SIZE, type CallSource } from "../calls/source";
import { t } from "../i18n";
import { useUrl } from "../lib/url";
import { selecting } from "../selection/address";

export function RunCalls({ rank, stepIds }: { rank: RankChoice; stepIds: number[] }) {
  const url = useUrl();
  const step = url.text("step") === "file" ? undefined : (url.number("step") ?? stepIds[0]);
  const source: CallSource = {
    key: JSON.stringify([rank, step]),
    ranks: { base: rank },
    async load(parent, offset) {
      const page = await fetchOps(rank, {
        parent: parent?.base?.id,
        step,
        offset,
        limit: CALL_PAGE_SIZE,
      });
      return {
        ...page,
        items: page.items.map((base) => ({ status: "paired", base, candidate: null })),
      };
    },
  };
  return (
    <CallsView source={source}>
      {stepIds.length > 0 && (
        <select
          aria-label={t("Step")}
          value={step ?? "file"}
          onChange={({ target }) => url.push({ ...selecting(null), step: target.value })}
        >
          {stepIds.map((id) => (
            <option key={id} value={id}>
              {t("Step {step}", { step: String(id) })}
            </option>
          ))}
          <option value="file">{t("Whole file")}</option>
        </select>
      )}
    </CallsView>
  );
}
