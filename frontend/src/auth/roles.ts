import type { Role } from "../api/types";

export const ROLES: Record<Role, string> = {
  read: "Can look and compare, but change nothing.",
  write: "Can upload, edit and delete runs and snapshots, and start jobs.",
  worker: "Can run jobs as a worker, but cannot sign in.",
  admin: "Can do everything, and manage tokens and workers.",
};
