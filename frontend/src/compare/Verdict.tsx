import type { Cell, Diff, Unit } from "../api/types";
import { percent, quantity } from "../lib/format";
import { TERMS } from "../lib/terms";
import { Delta, Stat } from "../ui/figures";
import { CodeSpans } from "../ui/Notices";

const fromTo = ({ base, candidate }: Cell, unit: Unit) =>
  `${quantity(base, unit)} → ${quantity(candidate, unit)}`;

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
        <Stat term={TERMS.step} detail={fromTo(step, "us")}>
          {isReal ? (
            <Delta cell={step} unit="us" />
          ) : (
            <span className="quiet">{quantity(step.delta, "us", true)}</span>
          )}
        </Stat>
        {(peak.base ?? peak.candidate) !== null && (
          <Stat term={TERMS.peak} detail={fromTo(peak, "bytes")}>
            <Delta cell={peak} unit="bytes" />
          </Stat>
        )}
        <Stat term={TERMS.matched} detail="of the time">
          {percent(diff.matched_share * 100)}
        </Stat>
      </dl>
    </section>
  );
}
