import { useState } from "react";
import type { Run, Side } from "../api/types";
import { SideLabel } from "../details/parts";
import { t } from "../i18n";
import { SIDES } from "../lib/terms";
import { comparePath } from "../lib/url";
import { IconButton } from "../ui/Icon";
import { CompareButton } from "../ui/ticking";

const opposite = (side: Side): Side => (side === "base" ? "candidate" : "base");

/** Ticked runs with their sides. A run joins the base while that is empty, else the candidate. */
export function useTickedRuns() {
  const [ticked, setTicked] = useState<{ run: Run; side: Side }[]>([]);
  const on = (side: Side) => ticked.filter((entry) => entry.side === side).map(({ run }) => run);
  const sideOf = ({ id }: Run) => ticked.find(({ run }) => run.id === id)?.side;
  return {
    count: ticked.length,
    on,
    sideOf,
    toggle: (run: Run) =>
      setTicked(
        sideOf(run)
          ? ticked.filter((entry) => entry.run.id !== run.id)
          : [...ticked, { run, side: on("base").length ? "candidate" : "base" }],
      ),
    move: (moved: Run) =>
      setTicked(
        ticked.map(({ run, side }) => ({ run, side: run === moved ? opposite(side) : side })),
      ),
    swap: () => setTicked(ticked.map(({ run, side }) => ({ run, side: opposite(side) }))),
    clear: () => setTicked([]),
  };
}

export function SelectionBar({ selection }: { selection: ReturnType<typeof useTickedRuns> }) {
  if (!selection.count) return null;
  const ids = (side: Side) => selection.on(side).map(({ id }) => id);
  const isComplete = SIDES.every((side) => ids(side).length);
  const runsOn = (side: Side) => (
    <div
      className="row wrap"
      role="group"
      aria-label={side === "base" ? t("Runs of the base") : t("Runs of the candidate")}
    >
      <SideLabel side={side} />
      {selection.on(side).map((run) => (
        <button
          key={run.id}
          className="chip ellipsis"
          data-tip={side === "base" ? t("Move to the candidate") : t("Move to the base")}
          onClick={() => selection.move(run)}
        >
          {run.name}
        </button>
      ))}
      {!ids(side).length && <span className="hint">{t("Tick another run")}</span>}
    </div>
  );
  return (
    <section className="selection-bar" aria-label={t("Selection")}>
      {runsOn("base")}
      <IconButton icon="swap" label={t("Swap sides")} onClick={selection.swap} />
      {runsOn("candidate")}
      <span className="grow hint">
        {selection.count > 2 && t("Runs on one side are pooled. Click a run to move it.")}
      </span>
      <button onClick={selection.clear}>{t("Clear")}</button>
      <CompareButton to={isComplete ? comparePath(ids("base"), ids("candidate")) : undefined} />
    </section>
  );
}
