/** The fabric protocols that a process can speak. */
export type Protocols = { oldest: number; newest: number };

/**
 * `newest` rises with any change that another cell must know of, and `oldest` only when what came before is dropped.
 * Protocol 2 added `workspace move`, and the checks of turns and policies between versions.
 */
export const ownProtocols: Protocols = { oldest: 1, newest: 2 };

export const isCompatible = ({ oldest, newest }: Protocols): boolean =>
  oldest <= ownProtocols.newest && newest >= ownProtocols.oldest;

type Build = { version: string; protocols: Protocols };

export const buildOf = ({ version, protocols }: Build): string => `Cloister ${version} (protocol ${protocols.newest})`;
