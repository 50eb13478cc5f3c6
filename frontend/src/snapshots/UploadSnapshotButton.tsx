import { use } from "react";
import { useAccess } from "../auth/session";
import { t } from "../i18n";
import { Icon } from "../ui/Icon";
import { UploadContext } from "../upload/context";
import { pickedFiles } from "../upload/files";

export function UploadSnapshotButton() {
  const { upload } = use(UploadContext);
  if (!useAccess().canWrite) return null;
  return (
    <label className="button">
      <Icon name="upload" />
      {t("Upload a snapshot")}
      <input
        type="file"
        className="visually-hidden"
        accept=".pickle,.pkl,.gz,.zst"
        multiple
        onChange={({ target }) => {
          if (target.files?.length) upload(pickedFiles(target.files));
          target.value = ""; // so that the same file can be picked again
        }}
      />
    </label>
  );
}
