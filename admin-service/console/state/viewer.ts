import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Member } from '../../../sdk/protocol/api/members.js';
import type { Attention } from '../../../sdk/protocol/api/overview.js';
import type { Loading } from './loading.js';

/** Who is logged in. This only decides what is offered: the gateway checks every call. */
export interface Viewer {
  name: string;
  role: Member['role'];
  isAdministrator: boolean;
  /** An administrator or an auditor. */
  seesAll: boolean;
  /** Anyone but an auditor. */
  mayAct: boolean;
  attention: Loading<Attention>;
}

export const ViewerContext = createContext<Viewer | undefined>(undefined);

export function viewerOf({ name, role }: Member, attention: Loading<Attention>): Viewer {
  const isAdministrator = role === 'administrator';
  const isAuditor = role === 'auditor';
  return {
    name,
    role,
    isAdministrator,
    seesAll: isAdministrator || isAuditor,
    mayAct: !isAuditor,
    attention,
  };
}

export function useViewer(): Viewer {
  const viewer = useContext(ViewerContext);
  if (!viewer) throw new Error('This page needs a member that is logged in');
  return viewer;
}
