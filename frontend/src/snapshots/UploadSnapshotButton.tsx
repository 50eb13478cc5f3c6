import { useAccess } from "../auth/session";
import { t } from "../i18n";
import { Icon } from "../ui/Icon";
import { FilePicker } from "../upload/FilePicker";

export function UploadSnapshotButton() {
  if (!useAccess().canWrite) return null;
  return (
    <label className="button">
      <Icon name="upload" />
      {t("Upload a snapshot")}
      <FilePicker accept=".pickle,.pkl,.gz,.zst" multiple />
    </label>
  );
}
