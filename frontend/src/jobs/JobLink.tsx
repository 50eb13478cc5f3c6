import { Link } from "react-router";

export function JobLink({ id }: { id: number | null }) {
  if (id === null) return null;
  return (
    <Link className="job-link" to={`/jobs/${id}`}>
      Job #{id}
    </Link>
  );
}
