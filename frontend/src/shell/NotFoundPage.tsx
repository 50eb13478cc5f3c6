import { Link } from "react-router";
import { Empty } from "../ui/states";
import { useTitle } from "./useTitle";

export function NotFoundPage() {
  useTitle("Not found");
  return (
    <Empty title="There is no page at this address">
      <Link to="/">Go to the runs</Link>
    </Empty>
  );
}
