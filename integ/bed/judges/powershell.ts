import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { tool } from '../tools/installer';

/** Parses the script on standard input, and runs none of it. */
const READER = `
$errors = $null
$ast = [Management.Automation.Language.Parser]::ParseInput([Console]::In.ReadToEnd(), [ref]$null, [ref]$errors)
$parameters = @{}
$call = $ast.FindAll({ $args[0] -is [Management.Automation.Language.CommandAst] -and
  $args[0].CommandElements[0].Extent.Text -like '*Start-EKSBootstrap.ps1*' }, $true) | Select-Object -Last 1
for ($i = 1; -not $errors -and $call -and $i -lt $call.CommandElements.Count; $i += 2) {
  $parameters[$call.CommandElements[$i].ParameterName] = $call.CommandElements[$i + 1].SafeGetValue()
}
@{ errors = @($errors | ForEach-Object Message); parameters = $parameters } | ConvertTo-Json -EscapeHandling EscapeNonAscii
`;

export interface WindowsScript {
  readonly errors: string[];
  /** What the call of EKS's bootstrap script passes, by the parameter's name. */
  readonly parameters: Record<string, string>;
}

/** Reads a script with PowerShell's own parser. It is PowerShell 7, and nodes run 5.1. */
export function readWindowsScript(script: string): WindowsScript {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-powershell-'));
  const env = {
    HOME: home,
    PATH: process.env.PATH,
    DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1',
    LANG: 'C.UTF-8',
    POWERSHELL_TELEMETRY_OPTOUT: '1',
    POWERSHELL_UPDATECHECK: 'Off',
  };
  try {
    // The package's launcher finds the program beside itself, so it cannot run through a link.
    const pwsh = fs.realpathSync(tool('pwsh'));
    return JSON.parse(execFileSync(pwsh, ['-NoProfile', '-NonInteractive', '-Command', READER], { input: script, env, encoding: 'utf8' }));
  } finally {
    fs.rmSync(home, { recursive: true });
  }
}
