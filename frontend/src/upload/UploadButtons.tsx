import { type ChangeEvent, use } from "react";
import { useAccess } from "../auth/session";
import { t } from "../i18n";
import { Icon } from "../ui/Icon";
import { UploadContext } from "./context";
import { pickedFiles } from "./files";

/** React's types lack this attribute. */
const FOLDER_PICKER = { webkitdirectory: "" };

export function UploadButtons() {
  const { upload } = use(UploadContext);
  if (!useAccess().canWrite) return null;
  function onChange({ target }: ChangeEvent<HTMLInputElement>) {
    if (target.files?.length) upload(pickedFiles(target.files));
    target.value = ""; // so that the same file can be picked again
  }
  return (
    <div className="row">
      <label className="button">
        <Icon name="folder" />
        {t("Upload folder")}
        <input type="file" className="visually-hidden" onChange={onChange} {...FOLDER_PICKER} />
      </label>
      <label className="button primary">
        <Icon name="upload" />
        {t("Upload files")}
        <input type="file" className="visually-hidden" multiple onChange={onChange} />
      </label>
    </div>
  );
}
