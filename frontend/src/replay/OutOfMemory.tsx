import { Link } from "react-router";
import type { DeviceReplay } from "../api/types";
import { count, size } from "../lib/format";
import { useUrl } from "../lib/url";
import { eventName } from "./terms";

const LISTED = 3;

export function OutOfMemory({ replay: { ooms, oom_count } }: { replay: DeviceReplay }) {
  const url = useUrl();
  if (!oom_count) return null;
  return (
    <div className="notice failure">
      <ul aria-label="Out-of-memory events">
        {ooms.slice(0, LISTED).map(({ event, requested_bytes, device_free_bytes }) => (
          <li key={event}>
            Out of memory at{" "}
            <Link to={url.link({ event, tab: "segments", page: null })}>{eventName(event)}</Link>:{" "}
            {size(requested_bytes)} requested, {size(device_free_bytes)} free on the device.
          </li>
        ))}
        {oom_count > LISTED && <li>And {count(oom_count - LISTED)} more.</li>}
      </ul>
    </div>
  );
}
