import type { Cell, Diff, Unit } from "../api/types";
import { percent, quantity } from "../lib/format";
import { type Definition, TERMS } from "../lib/terms";
import { Delta, Stat } from "../ui/figures";
import { CodeSpans } from "../ui/Notices";

export function ChangeStat({ term, cell, unit }: { term: Definition; cell: Cell; unit: Unit }) {
  return (
    <Stat term={term} detail={`${quantity(cell.base, unit)} → ${quantity(cell.candidate, unit)}`}>
      <Delta cell={cell} unit={unit} />
    </Stat>
  );
}

export function Verdict({ diff }: { diff: Diff }) {
  const isReal = diff.verdict === "slower" || diff.verdict === "faster";
  const step = {
    base: diff.base_us,
    candidate: diff.candidate_us,
    delta: diff.delta_us,
    margin: diff.margin_us,
  };
  const peak = diff.peak_allocated_bytes;
  const cause = diff.causes[0];
  return (
    <section className={`card verdict ${diff.verdict}`} aria-label="Verdict">
      <div className="grow">
        <h1>{diff.headline}</h1>
        {cause && (
          <p className="top-cause">
            <span className="hint">{isReal ? "Top cause" : "Largest change"}</span>{" "}
            <CodeSpans text={cause.text} />
          </p>
        )}
        {diff.per_unit && <p>{diff.per_unit.headline}</p>}
        {diff.advice && (
          <p className="hint">
            <CodeSpans text={diff.advice} />
          </p>
        )}
      </div>
      <dl className="stats">
        <ChangeStat term={TERMS.step} cell={step} unit="us" />
        {(peak.base ?? peak.candidate) !== null && (
          <ChangeStat term={TERMS.peak} cell={peak} unit="bytes" />
        )}
        <Stat term={TERMS.matched} detail="of the time">
          {percent(diff.matched_share * 100)}
        </Stat>
      </dl>
    </section>
  );
}
