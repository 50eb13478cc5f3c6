import { useQueries, useQueryClient } from "@tanstack/react-query";
import { useEffect } from "react";
import { Link } from "react-router";
import { isMissing } from "../api/client";
import { CATALOGUE, runQuery } from "../api/runs";
import type { Run } from "../api/types";
import { JobLink } from "../jobs/JobLink";
import { percent } from "../lib/format";
import { comparePath } from "../lib/url";
import { AnalysisProgress } from "../run/AnalysisProgress";
import { IconButton } from "../ui/Icon";
import type { Upload } from "./useUploads";

export function UploadTray({
  uploads: all,
  onDismiss,
}: {
  uploads: Upload[];
  onDismiss: (uploads: Upload[]) => void;
}) {
  const client = useQueryClient();
  const sent = all.flatMap(({ runId }) => runId ?? []);
  const queries = useQueries({ queries: sent.map(runQuery) });
  const deleted = sent.filter((_, index) => isMissing(queries[index]?.error));
  const uploads = all.filter(({ runId }) => !deleted.some((id) => id === runId));
  const runs = queries.flatMap(({ data, error }) => (data && !isMissing(error) ? data : []));
  const ready = runs.filter(({ status }) => status === "ready");
  // A finished analysis adds a point to its project's trend.
  useEffect(() => {
    if (ready.length) void client.invalidateQueries({ queryKey: [CATALOGUE, "trend"] });
  }, [client, ready.length]);
  if (!uploads.length) return null;

  const isSettled = (upload: Upload) => upload.runId !== undefined || upload.error !== undefined;
  const clear = () => onDismiss(uploads.filter(isSettled));
  const [base, candidate] = ready.slice(-2);
  return (
    <aside className="tray" aria-label="Uploads">
      <header className="row">
        <h2 className="grow">Uploads</h2>
        <IconButton icon="close" label="Clear the list" onClick={clear} />
      </header>
      <ul aria-live="polite">
        {uploads.map((upload) => (
          <li key={upload.key}>
            <div className="row">
              <span className="grow ellipsis" title={upload.name}>
                {upload.name}
              </span>
              {!isSettled(upload) && (
                <button className="link" onClick={() => onDismiss([upload])}>
                  Cancel
                </button>
              )}
              {ready.some(({ id }) => id === upload.runId) && (
                <Link to={`/runs/${upload.runId}`} onClick={() => onDismiss([upload])}>
                  Open
                </Link>
              )}
            </div>
            <Progress upload={upload} run={runs.find(({ id }) => id === upload.runId)} />
          </li>
        ))}
      </ul>
      {base && candidate && (
        <Link className="button primary" to={comparePath(base.id, candidate.id)} onClick={clear}>
          {ready.length > 2 ? "Compare the last two" : "Compare these two"}
        </Link>
      )}
    </aside>
  );
}

function Progress({ upload, run }: { upload: Upload; run: Run | undefined }) {
  const error = upload.error ?? run?.error;
  if (error)
    return (
      <p className="worse" role="alert">
        {error} {run && <JobLink id={run.job_id} />}
      </p>
    );
  if (run)
    return run.status === "ready" ? <p className="hint">Ready</p> : <AnalysisProgress run={run} />;
  return (
    <div className="progress">
      <progress aria-label="Upload" value={upload.sentShare} />
      <span className="hint">Uploading, {percent(upload.sentShare * 100)}</span>
    </div>
  );
}
