import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { projectsQuery } from "../api/projects";
import { count, MISSING } from "../lib/format";
import { projectPath } from "../lib/url";
import { useTitle } from "../shell/useTitle";
import { Empty, Loaded } from "../ui/states";

export function ProjectsPage() {
  useTitle("Projects");
  const projects = useQuery(projectsQuery);
  return (
    <>
      <header className="page-head">
        <h1>Projects</h1>
        <p className="hint">A project follows one workload over time, against a pinned baseline.</p>
      </header>
      <section className="card">
        <Loaded query={projects}>
          {({ items }) =>
            items.length ? (
              <table className="list" aria-label="Projects">
                <thead>
                  <tr>
                    <th>Name</th>
                    <th>Baseline</th>
                    <th className="number">Runs</th>
                  </tr>
                </thead>
                <tbody>
                  {items.map(({ name, run_count, baseline_run_id: baseline }) => (
                    <tr key={name}>
                      <td>
                        <Link className="run-name" to={projectPath(name)}>
                          {name}
                        </Link>
                      </td>
                      <td>
                        {baseline === null ? (
                          MISSING
                        ) : (
                          <Link to={`/runs/${baseline}`}>Run #{baseline}</Link>
                        )}
                      </td>
                      <td className="number">{count(run_count)}</td>
                    </tr>
                  ))}
                </tbody>
              </table>
            ) : (
              <Empty title="No projects yet">Open a run, choose Edit, and give it a project.</Empty>
            )
          }
        </Loaded>
      </section>
    </>
  );
}
