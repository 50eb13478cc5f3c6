import { createContext } from "react";
import type { ChosenFile } from "./files";

/** Starts uploading the given files. */
export const UploadContext = createContext<(files: ChosenFile[]) => void>(() => {});
