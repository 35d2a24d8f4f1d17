import { synthesize } from './given';

synthesize(() => {});
