import { t } from "../i18n";
import { Failure } from "../ui/states";

/** The refusal and the buttons of a form that starts a suite. */
export function FormEnd({
  label,
  request,
  onCancel,
}: {
  label: string;
  request: { error: Error | null; isPending: boolean };
  onCancel: () => void;
}) {
  return (
    <>
      <Failure error={request.error} />
      <footer>
        <button type="button" onClick={onCancel}>
          {t("Cancel")}
        </button>
        <button className="primary" disabled={request.isPending}>
          {label}
        </button>
      </footer>
    </>
  );
}
