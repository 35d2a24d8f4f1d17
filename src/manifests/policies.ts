/** Whether to take over an object that exists already. */
export enum AdoptionPolicy {
  /** An object that exists is an error. */
  NEVER = 'Never',
  /** Take it over, unless it belongs to a Component or to another stack. */
  IF_UNOWNED = 'IfUnowned',
  /** Take it over from any owner. */
  ALWAYS = 'Always',
}

/** How the operator updates an object. */
export enum ObjectUpdatePolicy {
  /** Server-side apply. Fields that others added stay. */
  SSA_MERGE = 'SsaMerge',
  /** Server-side apply that also removes the fields added with kubectl. */
  SSA_OVERRIDE = 'SsaOverride',
  /** Replace the whole object, keeping its finalizers. */
  REPLACE = 'Replace',
  /** Delete the object and create it again. */
  RECREATE = 'Recreate',
}

/** What the operator does with an object that is no longer wanted. */
export enum ObjectDeletePolicy {
  /** Delete it. */
  DELETE = 'Delete',
  /** Leave it in the cluster. */
  ORPHAN = 'Orphan',
}

/** What the operator does about a namespace that objects use but do not declare. */
export enum MissingNamespacesPolicy {
  /** Create it, and never delete it. */
  CREATE = 'Create',
  /** Report an error. */
  DO_NOT_CREATE = 'DoNotCreate',
}
