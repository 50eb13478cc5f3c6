import { Link } from "react-router";
import type { Job } from "../api/types";
import { suitePath } from "../lib/url";

export function JobSuiteLink({ job: { suite_id } }: { job: Job }) {
  if (suite_id === null) return null;
  return <Link to={suitePath(suite_id)}>Suite #{suite_id}</Link>;
}
