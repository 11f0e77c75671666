# Parses each line of the file given, runs none, and prints what PowerShell read as JSON.
# A line is hex-encoded UTF-8, since ConvertFrom-Json would turn some strings into dates.
using namespace System.Management.Automation.Language

param([string] $Path)

# One entry for each array element of a word: its value, or null where the text does not decide it.
function Get-Value([Ast] $Node) {
    if ($Node -is [ArrayLiteralAst]) {
        $Node.Elements | ForEach-Object { Get-Value $_ }
    } elseif ($Node -is [CommandParameterAst] -and $Node.Argument) {
        $name = $Node.ErrorPosition
        $values = @(Get-Value $Node.Argument)
        if ($name.EndOffset -lt $Node.Argument.Extent.StartOffset) {
            $name.Text
        } elseif ($null -ne $values[0]) {
            $values[0] = $name.Text + $values[0]
        }
        $values
    } elseif ($Node -is [StringConstantExpressionAst]) {
        $Node.Value
    } elseif ($Node -is [ConstantExpressionAst] -or $Node -is [CommandParameterAst]) {
        $Node.Extent.Text
    } else {
        $null
    }
}

$readings = foreach ($hex in Get-Content -LiteralPath $Path) {
    $source = [Text.Encoding]::UTF8.GetString([Convert]::FromHexString($hex))
    $errors = $null
    $tree = [Parser]::ParseInput($source, [ref] $null, [ref] $errors)
    $commands = foreach ($command in $tree.FindAll({ $args[0] -is [CommandAst] }, $true)) {
        $operator = @{ Ampersand = @('&'); Dot = @('.'); Unknown = @() }["$($command.InvocationOperator)"]
        $files = $command.Redirections | Where-Object { $_ -is [FileRedirectionAst] } |
            Sort-Object { $_.Extent.StartOffset }
        @{
            start = [Text.Encoding]::UTF8.GetByteCount($source.Substring(0, $command.Extent.StartOffset))
            words = $operator + @($command.CommandElements | ForEach-Object { Get-Value $_ })
            files = @($files | ForEach-Object { Get-Value $_.Location })
        }
    }
    @{ valid = $errors.Count -eq 0; commands = @($commands) }
}
ConvertTo-Json -InputObject @($readings) -Depth 5 -Compress -EscapeHandling EscapeNonAscii
