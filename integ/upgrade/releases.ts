/** The commits that were released, oldest first. The upgrade suite builds each, and goes from each to the checkout. */
export const RELEASES: string[] = [
  'b003f4f',
];
