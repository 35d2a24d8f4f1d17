/** What EKS accepts as a cluster's name. */
export const CLUSTER_NAME = /^[0-9A-Za-z][\w-]{0,99}$/;

/** The same rule in words, for messages. */
export const CLUSTER_NAME_FORM = '1 to 100 letters, digits, - and _, beginning with a letter or a digit';
