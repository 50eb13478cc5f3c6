import { use } from "react";
import { useAccess } from "../auth/session";
import { OpTestsContext, type TestedRow } from "./context";

export function TestOpButton({ row }: { row: TestedRow }) {
  const { ask } = use(OpTestsContext);
  if (!useAccess().canWrite) return null;
  return (
    <button className="link test-op" onClick={() => ask(row)}>
      Test this op
    </button>
  );
}

export function TestTopButton() {
  const { ask } = use(OpTestsContext);
  if (!useAccess().canWrite) return null;
  return <button onClick={() => ask("top")}>Test the top ops</button>;
}
