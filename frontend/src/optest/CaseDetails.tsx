import { useQuery } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { caseQuery, suiteUrl } from "../api/suites";
import type { CaseResult } from "../api/types";
import { Fact } from "../details/parts";
import { duration, MISSING, plural, size } from "../lib/format";
import { useUrl } from "../lib/url";
import { IconButton } from "../ui/Icon";
import { CodeSpans } from "../ui/Notices";
import { Loaded } from "../ui/states";
import { Accuracy } from "./Accuracy";
import { CaseBadge, ViaBadge } from "./badges";
import { determinismOf, viaOf } from "./labels";

export function CaseDetails({ suiteId, position }: { suiteId: number; position: number }) {
  const url = useUrl();
  const query = useQuery(caseQuery(suiteId, position));
  const result = query.data?.result;
  const card = useRef<HTMLElement>(null);
  useEffect(() => {
    card.current?.scrollIntoView({ block: "nearest" });
  }, [query.isPending]);
  return (
    <section ref={card} className="card case-details stack" aria-label="Case details">
      <header className="row">
        <h2 className="ellipsis">{result?.name || `Case ${position + 1}`}</h2>
        {result && <CaseBadge status={result.status} />}
        {result && <ViaBadge result={result} />}
        <span className="grow" />
        {result?.data_folder && (
          <a className="button" href={suiteUrl(suiteId, `data?position=${position}`)} download>
            Download its data
          </a>
        )}
        <IconButton
          icon="close"
          label="Close the details"
          onClick={() => url.push({ case: null })}
        />
      </header>
      <Loaded query={query}>
        {({ result }) => (
          <>
            <CaseFacts result={result} />
            {result.accuracy?.map((output, index) => (
              <Accuracy key={index} accuracy={output} />
            ))}
          </>
        )}
      </Loaded>
    </section>
  );
}

function timeOf({ timing }: CaseResult): string {
  if (!timing) return MISSING;
  const { median_us, spread_us, min_us, max_us, repeats, method } = timing;
  return [
    duration(median_us) + (repeats ? `, the median of ${plural(repeats, "repeat")}` : ""),
    spread_us != null && `spread ${duration(spread_us)}`,
    min_us != null && `${duration(min_us)} to ${duration(max_us)}`,
    method,
  ]
    .filter(Boolean)
    .join(" · ");
}

function CaseFacts({ result }: { result: CaseResult }) {
  return (
    <div className="two-columns">
      <dl className="facts">
        <Fact label="Op">{result.api && <code>{result.api}</code>}</Fact>
        <Fact label="Inputs">{result.inputs}</Fact>
        <Fact label="Line">{result.line}</Fact>
        <Fact label="Message">
          {result.message && (
            <span className="prose">
              <CodeSpans text={result.message} />
            </span>
          )}
        </Fact>
      </dl>
      <dl className="facts">
        <Fact label="Time">{timeOf(result)}</Fact>
        <Fact label="Peak memory">{size(result.peak_memory_bytes)}</Fact>
        <Fact label="Deterministic">{determinismOf(result)}</Fact>
        <Fact label="How it ran">{viaOf(result)?.meaning}</Fact>
      </dl>
    </div>
  );
}
