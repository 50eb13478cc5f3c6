import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { suitesQuery } from "../api/suites";
import type { Suite } from "../api/types";
import { useAccess } from "../auth/session";
import { SIDES } from "../lib/terms";
import { suiteComparePath } from "../lib/url";
import { useTitle } from "../shell/useTitle";
import { Icon } from "../ui/Icon";
import { Pager, usePaging } from "../ui/Pager";
import { PairSelection } from "../ui/PairSelection";
import { Loaded } from "../ui/states";
import { NewSuiteButtons } from "./NewSuiteButtons";
import { SuiteRow } from "./SuiteRow";

const EXAMPLE = `testcase_name,api_name,tensor_view_shapes,tensor_dtypes
add_half,torch.add,"((64,64),(64,64))","('float16',)"
matmul,torch.matmul,"((48,96),(96,32))","('float32',)"`;

export function SuitesPage() {
  useTitle("Op tests");
  const suites = useQuery(suitesQuery(usePaging(50)));
  // The base, then the candidate. A third tick replaces the candidate.
  const [ticked, setTicked] = useState<Suite[]>([]);
  const placeOf = ({ id }: Suite) => ticked.findIndex((one) => one.id === id);
  const toggle = (suite: Suite) =>
    setTicked(
      placeOf(suite) < 0 ? [...ticked.slice(0, 1), suite] : ticked.toSpliced(placeOf(suite), 1),
    );
  return (
    <Loaded query={suites}>
      {(page) =>
        page.total ? (
          <>
            <header className="page-head">
              <h1>Op tests</h1>
              <p className="hint grow">Tick two suites to compare them.</p>
              <NewSuiteButtons />
            </header>
            <section className="card">
              <table className="list" aria-label="Suites">
                <thead>
                  <tr>
                    <th className="tick">
                      <span className="visually-hidden">Selected</span>
                    </th>
                    <th>Name</th>
                    <th>Cases</th>
                    <th>Device</th>
                    <th>Made from</th>
                    <th className="number">Created</th>
                  </tr>
                </thead>
                <tbody>
                  {page.items.map((suite) => (
                    <SuiteRow
                      key={suite.id}
                      suite={suite}
                      side={SIDES[placeOf(suite)]}
                      onTick={() => toggle(suite)}
                    />
                  ))}
                </tbody>
              </table>
              <Pager page={page} />
            </section>
            <PairSelection
              noun="suite"
              pathOf={suiteComparePath}
              ticked={ticked}
              onChange={setTicked}
            />
          </>
        ) : (
          <NoSuites />
        )
      }
    </Loaded>
  );
}

function NoSuites() {
  const { canWrite } = useAccess();
  return (
    <section className="welcome">
      <Icon name="search" />
      <h1>No op tests yet</h1>
      <p className="hint">
        Is an op correct on this device, and how fast is it alone?{" "}
        {canWrite
          ? "Choose “Test this op” on a tree row or a cause, or run a file like this one."
          : "Your token cannot start tests."}
      </p>
      <NewSuiteButtons />
      {canWrite && <pre>{EXAMPLE}</pre>}
    </section>
  );
}
