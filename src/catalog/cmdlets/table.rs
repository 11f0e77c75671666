//! The cmdlet table.

use super::Cmdlet;
use super::CmdletAction::{self, *};
use crate::catalog::Hazard;

/// Appends the parameters that all item cmdlets share.
macro_rules! with_item_parameters {
    ($parameters:literal) => {
        concat!(
            $parameters,
            " LiteralPath|PSPath|LP= !Filter= !Include= !Exclude= !Credential="
        )
    };
}

/// Other state-changing cmdlets with an alias, so that a rule matches either name.
const ALIASED_CMDLETS: &str = "Invoke-Command icm, Invoke-Item ii, Invoke-History ihy, Import-Module ipmo, \
    Remove-Module rmo, Set-Item si, Clear-Item cli, Set-ItemProperty sp, Remove-ItemProperty rp, \
    Clear-ItemProperty clp, Move-ItemProperty mp, Rename-ItemProperty rnp, \
    Start-Service sasv, Stop-Service spsv, Start-Job sajb, Stop-Job spjb, Remove-Job rjb, New-PSDrive ndr, \
    Remove-PSDrive rdr, New-PSSession nsn, Enter-PSSession etsn, Remove-PSSession rsn, Set-Clipboard scb, \
    Invoke-CimMethod icim, Remove-CimInstance rcim, Invoke-WmiMethod iwmi, Remove-WmiObject rwmi";

fn define_cmdlet(
    names: &'static str,
    action: CmdletAction,
    positional: &'static str,
    named: &'static str,
) -> Cmdlet {
    Cmdlet {
        names,
        action,
        positional_parameters: positional,
        named_parameters: named,
    }
}

/// Defines one destructive cmdlet for each of the space-separated `names`.
fn define_destructive(
    names: &'static str,
    hazard: Hazard,
    description: &'static str,
) -> impl Iterator<Item = Cmdlet> {
    names
        .split_ascii_whitespace()
        .map(move |name| define_cmdlet(name, Destroy(hazard.to_loss(description)), "", ""))
}

pub(super) fn iter_cmdlets() -> impl Iterator<Item = Cmdlet> {
    build_read_cmdlets()
        .into_iter()
        .chain(build_transform_cmdlets())
        .chain(build_write_cmdlets())
        .chain(build_other_cmdlets())
}

#[rustfmt::skip]
fn build_read_cmdlets() -> Vec<Cmdlet> {
    vec![
        define_cmdlet("Get-ChildItem gci dir ls", List, "Path Filter",
            "Recurse|s|r Force Name File|af Directory|ad Hidden|ah !ReadOnly|ar !System|as !FollowSymlink \
             LiteralPath|PSPath|LP= Include= Exclude= Depth= !Attributes="),
        define_cmdlet("Get-Item gi", InspectItem, "Path", with_item_parameters!("Force !Stream=")),
        define_cmdlet("Test-Path", InspectItem, "Path", with_item_parameters!("PathType|Type= IsValid !OlderThan= !NewerThan=")),
        define_cmdlet("Resolve-Path rvpa", InspectItem, "Path", with_item_parameters!("Relative !RelativeBasePath= !Force")),
        define_cmdlet("Convert-Path cvpa", InspectItem, "Path", with_item_parameters!("!Force")),
        define_cmdlet("Get-FileHash", InspectItem, "Path Algorithm", with_item_parameters!("!InputStream=")),
        define_cmdlet("Get-Content gc type cat", Print, "Path",
            with_item_parameters!("Raw Force TotalCount|First|Head= Tail|Last= ReadCount= Encoding= Delimiter= !Wait !AsByteStream !Stream=")),
        define_cmdlet("Import-Csv ipcsv", Print, "Path Delimiter", "LiteralPath|PSPath|LP= Header= Encoding= !UseCulture"),
        define_cmdlet("Select-String sls", Search, "Pattern Path",
            "SimpleMatch CaseSensitive Quiet List NotMatch AllMatches Raw NoEmphasis LiteralPath|PSPath|LP= \
             Include= Exclude= Context= Encoding= !Culture= !InputObject="),
        define_cmdlet("Set-Location cd sl chdir", SetLocation, "Path", "LiteralPath|PSPath|LP= !PassThru !StackName="),
        define_cmdlet("Get-Location pwd gl", GetLocation, "", ""),
        define_cmdlet("Get-Command gcm", FindCommand, "Name", ""),
    ]
}

#[rustfmt::skip]
fn build_transform_cmdlets() -> Vec<Cmdlet> {
    vec![
        define_cmdlet("Write-Output echo write", Echo, "InputObject*", ""),
        define_cmdlet("Write-Host", Render, "Object*", "NoNewline ForegroundColor= BackgroundColor= Separator="),
        define_cmdlet("Select-Object select", PassThrough, "Property",
            "Unique First= Last= Skip= SkipLast= Index= ExpandProperty= ExcludeProperty= !SkipIndex= !InputObject="),
        define_cmdlet("Sort-Object sort", PassThrough, "Property", "Descending Unique CaseSensitive Stable Top= Bottom= !InputObject="),
        define_cmdlet("Get-Unique gu", PassThrough, "", "AsString"),
        define_cmdlet("Where-Object where ?", Where, "Property Value",
            "EQ NE GT GE LT LE Like NotLike Match NotMatch In NotIn Contains NotContains Not FilterScript= !InputObject="),
        define_cmdlet("ForEach-Object foreach %", ForEach, "Process|MemberName !ArgumentList*",
            "!Begin= !End= !Parallel= !ThrottleLimit= !InputObject="),
        define_cmdlet("Measure-Object measure", Compute, "Property", "Line Word Character Sum Average Maximum Minimum IgnoreWhiteSpace"),
        define_cmdlet("Group-Object group", Compute, "Property", "NoElement CaseSensitive"),
        define_cmdlet("Format-Table ft", Compute, "Property", "AutoSize Wrap HideTableHeaders GroupBy="),
        define_cmdlet("Format-List fl", Compute, "Property", "GroupBy="),
        define_cmdlet("Format-Wide fw", Compute, "Property", "AutoSize Column="),
        define_cmdlet("ConvertFrom-Json", Compute, "", "AsHashtable Depth="),
        define_cmdlet("ConvertFrom-Csv", Compute, "", "Delimiter= Header="),
        define_cmdlet("Get-Date", Compute, "", "Format= UFormat= AsUTC"),
        define_cmdlet("Get-Member gm", Compute, "Name", "MemberType|Type="),
        define_cmdlet("Start-Sleep sleep", Compute, "Seconds", "Milliseconds|ms="),
        define_cmdlet("ConvertTo-Json", Render, "", "Compress Depth="),
        define_cmdlet("ConvertTo-Csv", Render, "", "NoTypeInformation Delimiter="),
        define_cmdlet("Out-String", Render, "", "Stream NoNewline Width="),
        define_cmdlet("Out-Host oh", Render, "", ""),
        define_cmdlet("Out-Null", Render, "", ""),
    ]
}

#[rustfmt::skip]
fn build_write_cmdlets() -> Vec<Cmdlet> {
    vec![
        define_cmdlet("Remove-Item ri rm del erase rd rmdir", Remove, "Path*", with_item_parameters!("Recurse Force Stream=")),
        define_cmdlet("Move-Item mi mv move", Move, "Path Destination", with_item_parameters!("Force PassThru")),
        define_cmdlet("Rename-Item ren rni", Rename, "Path NewName", with_item_parameters!("Force PassThru")),
        define_cmdlet("Copy-Item cpi cp copy", Copy, "Path Destination", with_item_parameters!("Recurse Force PassThru Container ToSession= FromSession=")),
        define_cmdlet("Set-Content sc", Write, "Path Value", with_item_parameters!("Force NoNewline PassThru AsByteStream Encoding= Stream=")),
        define_cmdlet("Clear-Content clc", Write, "Path", with_item_parameters!("Force Stream=")),
        define_cmdlet("Add-Content ac", Append, "Path Value", with_item_parameters!("Force NoNewline PassThru AsByteStream Encoding= Stream=")),
        define_cmdlet("Out-File", Write, "Path|FilePath Encoding",
            "Append Force NoClobber|NoOverwrite NoNewline LiteralPath|PSPath|LP= Width= InputObject="),
        define_cmdlet("Tee-Object tee", Write, "Path|FilePath", "Append LiteralPath|PSPath|LP= Variable= Encoding= InputObject="),
        define_cmdlet("Export-Csv epcsv", Write, "Path Delimiter",
            "Append Force NoClobber|NoOverwrite NoTypeInformation|NTI LiteralPath|PSPath|LP= Encoding= UseQuotes= \
             QuoteFields= InputObject="),
        define_cmdlet("Export-Clixml", Write, "Path", "Force NoClobber LiteralPath|PSPath|LP= Depth= Encoding= InputObject="),
        define_cmdlet("Start-Transcript", Write, "Path", "Append Force NoClobber LiteralPath|PSPath|LP= OutputDirectory="),
        define_cmdlet("New-Item ni", New, "Path", "Force ItemType|Type= Name= Value|Target="),
        define_cmdlet("mkdir md", MakeDirectory, "Path", "Force Name="),
        define_cmdlet("Expand-Archive", Archive, "Path DestinationPath", "Force PassThru LiteralPath|PSPath="),
        define_cmdlet("Compress-Archive", Archive, "Path DestinationPath", "Force Update PassThru LiteralPath|PSPath= CompressionLevel="),
    ]
}

#[rustfmt::skip]
fn build_other_cmdlets() -> Vec<Cmdlet> {
    let web_parameters = "UseBasicParsing PassThru OutFile= InFile= Method= Headers= Body= ContentType=";
    let mut cmdlets = vec![
        define_cmdlet("Push-Location pushd", PushLocation, "Path", "LiteralPath|PSPath|LP= StackName="),
        define_cmdlet("Pop-Location popd", PopLocation, "", ""),
        define_cmdlet("New-TemporaryFile", CreateTemporaryFile, "", ""),
        define_cmdlet("New-Guid", GenerateUniqueName, "", ""),
        define_cmdlet("Join-Path", JoinPath, "Path ChildPath AdditionalChildPath*", "Resolve"),
        define_cmdlet("Split-Path", SplitPath, "Path", "Parent Leaf LeafBase Extension Qualifier NoQualifier LiteralPath|PSPath|LP="),
        define_cmdlet("Invoke-WebRequest iwr curl wget", Download, "Uri", web_parameters),
        define_cmdlet("Invoke-RestMethod irm", Download, "Uri", web_parameters),
        define_cmdlet("Start-BitsTransfer", Download, "Source OutFile|Destination", ""),
        define_cmdlet("Invoke-Expression iex", Evaluate, "Command", ""),
        define_cmdlet("Start-Process saps start", Start, "FilePath|Path ArgumentList|Args", "Wait NoNewWindow WorkingDirectory= Verb= WindowStyle="),
        define_cmdlet("Set-Variable sv set", SetVariable, "Name Value", "Scope= Option="),
        define_cmdlet("New-Variable nv", SetVariable, "Name Value", "Scope= Option="),
        define_cmdlet("Clear-Variable clv", SetVariable, "Name", "Scope="),
        define_cmdlet("Remove-Variable rv", SetVariable, "Name", "Scope="),
        define_cmdlet("Set-Alias sal", SetAlias, "Name Value", "Scope= Option="),
        define_cmdlet("New-Alias nal", SetAlias, "Name Value", "Scope= Option="),
        define_cmdlet("New-Object", Construct, "TypeName ArgumentList|Args", "ComObject="),
        define_cmdlet("Get-Process gps ps", ListProcesses, "Name|ProcessName", "Id|PID="),
        define_cmdlet("Stop-Process spps kill", Kill, "Id", "Force Name|ProcessName= InputObject="),
        define_cmdlet("Invoke-Sqlcmd", Query, "Query", "ServerInstance= Database= ConnectionString= InputFile="),
    ];
    cmdlets.extend(define_destructive("Format-Volume Clear-Disk Initialize-Disk Remove-Partition Remove-VirtualDisk Remove-StoragePool \
        Reset-PhysicalDisk", Hazard::System, "erases a disk or a volume"));
    cmdlets.extend(define_destructive("Stop-Computer Restart-Computer", Hazard::System, "stops the machine and all that runs on it"));
    cmdlets.extend(define_destructive("Clear-RecycleBin", Hazard::System, "empties the recycle bin for good"));
    cmdlets.extend(define_destructive("Remove-LocalUser Remove-ADUser Remove-VM Remove-VMSnapshot Unregister-ScheduledTask \
        Reset-AppxPackage", Hazard::System, "deletes an account, a virtual machine, a job or an app's data"));
    cmdlets.extend(define_destructive("Remove-AzResourceGroup Remove-AzResource Remove-AzVM Remove-AzDisk Remove-AzSqlDatabase \
        Remove-AzSqlServer Remove-AzStorageAccount Remove-AzStorageContainer Remove-AzKeyVault Remove-AzAksCluster \
        Remove-AzStorageShare Remove-AzCosmosDBAccount Remove-AzPostgreSqlFlexibleServer Remove-AzMySqlFlexibleServer \
        Remove-AzSqlInstance Remove-AzRedisCache Remove-AzContainerRegistry Remove-AzSnapshot Remove-AzVmss Remove-AzDnsZone \
        Remove-AzWebApp Remove-S3Bucket Remove-EC2Instance Remove-EC2Volume Remove-RDSDBInstance Remove-RDSDBCluster \
        Remove-DDBTable Remove-CFNStack", Hazard::Cloud, "deletes a cloud resource with its data"));
    cmdlets.extend(define_destructive("Drop-Database Remove-DbaDatabase", Hazard::Databases, "drops a database"));
    cmdlets.extend(ALIASED_CMDLETS.split(',').map(|names| define_cmdlet(names, Other, "", "")));
    cmdlets
}
