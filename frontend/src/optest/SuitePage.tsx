import { useQuery } from "@tanstack/react-query";
import { Link, useParams } from "react-router";
import { suiteQuery } from "../api/suites";
import type { Suite } from "../api/types";
import { rich, t } from "../i18n";
import { JobLink } from "../jobs/JobLink";
import { dateTime } from "../lib/format";
import { useUrl } from "../lib/url";
import { NotFoundPage } from "../shell/NotFoundPage";
import { useTitle } from "../shell/useTitle";
import { Loaded } from "../ui/states";
import { StageBadge } from "./badges";
import { CaseDetails } from "./CaseDetails";
import { CaseList } from "./CaseList";
import { SuiteActions } from "./SuiteActions";
import { SuiteFacts } from "./SuiteFacts";
import { SuiteState } from "./SuiteState";

export function SuitePage() {
  const id = Number(useParams().id);
  return Number.isInteger(id) ? <KnownSuite id={id} /> : <NotFoundPage />;
}

function KnownSuite({ id }: { id: number }) {
  const query = useQuery(suiteQuery(id));
  const position = useUrl().number("case");
  useTitle(query.data?.name);
  return (
    <Loaded query={query}>
      {(suite) => (
        <>
          <Heading suite={suite} />
          {suite.status === "ready" ? (
            <>
              <SuiteFacts suite={suite} />
              {position !== undefined && (
                <CaseDetails key={position} suiteId={id} position={position} />
              )}
              <CaseList suite={suite} selected={position} />
            </>
          ) : (
            <div className="card state">
              <SuiteState suite={suite} />
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}

function Heading({ suite }: { suite: Suite }) {
  return (
    <header className="row">
      <div className="grow">
        <div className="row wrap">
          <h1>{suite.name}</h1>
          <StageBadge suite={suite} />
        </div>
        <p className="hint">
          {suite.run_id === null
            ? t("Suite #{id}", { id: suite.id })
            : rich("Suite #{id} of {run}", {
                id: suite.id,
                run: (
                  <Link to={`/runs/${suite.run_id}?tab=tree`}>
                    {t("Run #{id}", { id: suite.run_id })}
                  </Link>
                ),
              })}
          {" · "}
          {t("created {time}", { time: dateTime(suite.created_at) })}
          {suite.job_id !== null && " · "}
          <JobLink id={suite.job_id} />
        </p>
      </div>
      <SuiteActions suite={suite} />
    </header>
  );
}
