#!/usr/bin/env node
import * as fs from 'node:fs';
import { runControlPlane } from './control-plane';
import { type XdsOptions, xdsCommand } from './options';
import { CONTROL_PLANE_NAME } from '../../contract/gateway';
import { runProgram } from '../program';

const OWN_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

void xdsCommand()
  .action((options: XdsOptions) => runProgram(CONTROL_PLANE_NAME, options, (program) =>
    runControlPlane(program, options, program.inCluster ? fs.readFileSync(OWN_TOKEN, 'utf8').trim() : undefined)))
  .parseAsync();
