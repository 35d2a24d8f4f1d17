export { BedNode } from './bed-node';
export type { BedNodeOptions } from './bed-node';
export type { Image } from './images';
export type { BedPod } from './pod';
export type { RotationOptions } from './tokens';
