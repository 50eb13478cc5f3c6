import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { jobsQuery } from "../api/jobs";
import { plural } from "../lib/format";
import { useUrl } from "../lib/url";
import { useTitle } from "../shell/useTitle";
import { Pager, usePaging } from "../ui/Pager";
import { Empty, Loaded } from "../ui/states";
import { CheckDevicesButton } from "./CheckDevicesButton";
import { JobTable } from "./JobTable";

const PAGE_SIZE = 50;
const STATES = ["queued", "running", "succeeded", "failed", "cancelled"] as const;

export function JobsPage() {
  useTitle("Jobs");
  const url = useUrl();
  const state = STATES.find((known) => known === url.text("state"));
  const jobs = useQuery(jobsQuery({ state, ...usePaging(PAGE_SIZE) }));
  return (
    <>
      <header className="page-head">
        <h1>Jobs</h1>
        <p className="hint grow">Analyses of uploads, and work on the workers’ devices.</p>
        <CheckDevicesButton />
      </header>
      <section className="card">
        <div className="toolbar">
          <nav className="pills grow" aria-label="States">
            {[undefined, ...STATES].map((choice) => (
              <Link
                key={choice ?? "all"}
                className="capitalised"
                aria-current={choice === state}
                to={url.link({ state: choice ?? null, page: null })}
              >
                {choice ?? "all"}
              </Link>
            ))}
          </nav>
          {jobs.data && <span className="hint">{plural(jobs.data.total, "job")}</span>}
        </div>
        <Loaded query={jobs}>
          {(page) => (
            <>
              {page.items.length ? (
                <JobTable jobs={page.items} />
              ) : (
                <Empty title={state ? `No ${state} jobs` : "No jobs"}>
                  Every upload and every device check is a job.
                </Empty>
              )}
              <Pager page={page} />
            </>
          )}
        </Loaded>
      </section>
    </>
  );
}
