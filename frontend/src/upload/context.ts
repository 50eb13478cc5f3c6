import { createContext } from "react";
import type { ChosenFile } from "./files";

interface Uploader {
  upload: (files: ChosenFile[]) => void;
  /** Takes a deleted run off the tray. */
  forgetRun: (id: number) => void;
  forgetSnapshot: (id: number) => void;
}

export const UploadContext = createContext<Uploader>({
  upload() {},
  forgetRun() {},
  forgetSnapshot() {},
});
