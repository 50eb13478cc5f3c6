import type { OutputAccuracy } from "../api/types";
import { count } from "../lib/format";
import { CaseBadge } from "./badges";
import { errorSize } from "./labels";

/** How one output differs from its golden. */
export function Accuracy({ accuracy }: { accuracy: OutputAccuracy }) {
  const { output, method, dtype, shape = [], histogram = [], worst = [] } = accuracy;
  const figures = {
    Elements: count(accuracy.elements),
    Mismatches: count(accuracy.mismatches),
    "Max absolute error": errorSize(accuracy.max_abs_error),
    "Mean absolute error": errorSize(accuracy.mean_abs_error),
    "Max relative error": errorSize(accuracy.max_rel_error),
    "Mean relative error": errorSize(accuracy.mean_rel_error),
  };
  return (
    <section className="accuracy stack" aria-label={`Output ${output}`}>
      <div className="row wrap">
        <strong>Output {output}</strong>
        <CaseBadge status={accuracy.passed ? "passed" : "failed"} />
        <span className="hint">
          {[dtype && `${dtype} [${shape.join(", ")}]`, `method ${method}`, accuracy.message]
            .filter(Boolean)
            .join(" · ")}
        </span>
      </div>
      <dl className="figures-line">
        {Object.entries(figures).map(([label, text]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{text}</dd>
          </div>
        ))}
      </dl>
      <div className="two-columns">
        {histogram.length > 0 && <Histogram bins={histogram} />}
        {worst.length > 0 && <WorstElements elements={worst} />}
      </div>
    </section>
  );
}

function Histogram({ bins }: { bins: NonNullable<OutputAccuracy["histogram"]> }) {
  const most = Math.max(1, ...bins.map((bin) => bin.count));
  return (
    <table className="histogram">
      <caption>Error histogram</caption>
      <thead>
        <tr>
          <th>Absolute error</th>
          <th className="number">Elements</th>
          <td />
        </tr>
      </thead>
      <tbody>
        {bins.map((bin) => (
          <tr key={bin.label}>
            <td>{bin.label}</td>
            <td className="number">{count(bin.count)}</td>
            <td className="track">
              {bin.count > 0 && <div style={{ width: `${(100 * bin.count) / most}%` }} />}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function WorstElements({ elements }: { elements: NonNullable<OutputAccuracy["worst"]> }) {
  return (
    <table>
      <caption>Worst elements</caption>
      <thead>
        <tr>
          <th>Index</th>
          <th className="number">Actual</th>
          <th className="number">Golden</th>
          <th className="number">Absolute error</th>
        </tr>
      </thead>
      <tbody>
        {elements.map(({ index, actual, golden, abs_error }) => (
          <tr key={index.join()}>
            <td>[{index.join(", ")}]</td>
            <td className="number">{actual}</td>
            <td className="number">{golden}</td>
            <td className="number">{errorSize(abs_error)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
