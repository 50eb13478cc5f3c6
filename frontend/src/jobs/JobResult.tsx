import type { Job } from "../api/types";
import { Card } from "../ui/Card";
import { DeviceCheckResult, isDeviceCheck } from "./DeviceCheckResult";

/** A result without a view of its own is shown as JSON. */
export function JobResult({ job: { kind, result } }: { job: Job }) {
  if (!result || !Object.keys(result).length) return null;
  if (kind === "device_check" && isDeviceCheck(result))
    return <DeviceCheckResult result={result} />;
  return (
    <Card title="Result">
      <pre className="snippet output">{JSON.stringify(result, null, 2)}</pre>
    </Card>
  );
}
