import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useParams } from "react-router";
import { suiteQuery } from "../api/suites";
import type { Side, Suite } from "../api/types";
import { SideLabel } from "../details/parts";
import { SIDES } from "../lib/terms";
import { suiteComparePath, suitePath } from "../lib/url";
import { NotFoundPage } from "../shell/NotFoundPage";
import { useTitle } from "../shell/useTitle";
import { IconButton } from "../ui/Icon";
import { Loaded } from "../ui/states";
import { deviceNameOf } from "./labels";
import { SuiteChanges } from "./SuiteChanges";
import { SuiteState } from "./SuiteState";

export function SuiteComparePage() {
  const params = useParams();
  const ids = { base: Number(params.base), candidate: Number(params.candidate) };
  return SIDES.every((side) => Number.isInteger(ids[side])) ? (
    <KnownPair {...ids} />
  ) : (
    <NotFoundPage />
  );
}

function KnownPair(ids: Record<Side, number>) {
  const first = useQuery(suiteQuery(ids.base));
  const second = useQuery(suiteQuery(ids.candidate));
  return (
    <Loaded query={first}>
      {(base) => (
        <Loaded query={second}>{(candidate) => <Pair base={base} candidate={candidate} />}</Loaded>
      )}
    </Loaded>
  );
}

function Pair(pair: Record<Side, Suite>) {
  const navigate = useNavigate();
  const { base, candidate } = pair;
  useTitle(`${base.name} vs ${candidate.name}`);
  const unready = [base, candidate].find(({ status }) => status !== "ready");
  const heading = (side: Side) => (
    <div className="row side">
      <SideLabel side={side} />
      <Link className="run-name ellipsis" title={pair[side].name} to={suitePath(pair[side].id)}>
        {pair[side].name}
      </Link>
      <span className="quiet">#{pair[side].id}</span>
      <span className="hint ellipsis">{deviceNameOf(pair[side])}</span>
    </div>
  );
  return (
    <>
      <header className="row sides-bar">
        {heading("base")}
        <IconButton
          icon="swap"
          label="Swap sides"
          onClick={() => void navigate(suiteComparePath(candidate.id, base.id))}
        />
        {heading("candidate")}
      </header>
      {unready ? (
        <div className="card state">
          <SuiteState suite={unready} />
        </div>
      ) : (
        <SuiteChanges base={base.id} candidate={candidate.id} />
      )}
    </>
  );
}
