import { useState } from "react";
import { useNavigate } from "react-router";
import { importTtkResults, runCaseFile } from "../api/suites";
import { useChange } from "../api/useChange";
import { useAccess } from "../auth/session";
import { suitePath } from "../lib/url";
import { Dialog } from "../ui/Dialog";
import { Field, onSubmitted } from "../ui/fields";
import { Choice } from "./Choice";
import { FormEnd } from "./FormEnd";
import { OptionFields, type Options } from "./OptionFields";

const STAGES = {
  run: "Run the cases",
  prepare: "Prepare: store inputs and goldens for a replay",
};

export function NewSuiteButtons() {
  const [source, setSource] = useState<"cases" | "results" | null>(null);
  if (!useAccess().canWrite) return null;
  return (
    <div className="row">
      <button onClick={() => setSource("results")}>Import TTK results</button>
      <button className="primary" onClick={() => setSource("cases")}>
        Run a case file
      </button>
      {source && <FileDialog importing={source === "results"} onClose={() => setSource(null)} />}
    </div>
  );
}

function FileDialog({ importing, onClose }: { importing: boolean; onClose: () => void }) {
  const navigate = useNavigate();
  const [file, setFile] = useState<File>();
  const [stage, setStage] = useState<keyof typeof STAGES>("run");
  const [options, setOptions] = useState<Options>({ target: "cpu" });
  const send = useChange(async (name: string) => {
    const { id } = await (importing
      ? importTtkResults(file!, name)
      : runCaseFile(file!, name, { ...options, stage }));
    // Before the list refreshes: the first suite replaces the empty state that holds this dialog.
    await navigate(suitePath(id));
  });
  return (
    <Dialog title={importing ? "Import TTK results" : "Run a case file"} onClose={onClose}>
      <form className="stack" onSubmit={onSubmitted((read) => send.mutate(read("name")))}>
        <Field
          label={importing ? "Result CSV that TTK wrote" : "Cases as TTK’s CSV, xlsx or JSON"}
          type="file"
          accept={importing ? ".csv" : ".csv,.xlsx,.json"}
          required
          onChange={({ target }) => setFile(target.files?.[0])}
        />
        <Field
          label="Name"
          name="name"
          maxLength={300}
          placeholder={file?.name ?? "The file’s name"}
        />
        {!importing && (
          <>
            <Choice label="Stage" choices={STAGES} value={stage} onChange={setStage} />
            <OptionFields options={options} onChange={setOptions} />
          </>
        )}
        <FormEnd label={importing ? "Import" : "Start tests"} request={send} onCancel={onClose} />
      </form>
    </Dialog>
  );
}
