<!-- For the Windows service wrapper WinSW 2, renamed to specsort-service.exe, beside this file. -->
<service>
  <id>specsort</id>
  <name>specsort</name>
  <description>Stores and classifies the spectra that the instrument exports.</description>
  <executable>%BASE%\venv\Scripts\python.exe</executable>
  <arguments>-m specsort serve --config "%BASE%\specsort.toml"</arguments>
  <!-- The log then takes file names in any script. -->
  <env name="PYTHONUTF8" value="1"/>
  <onfailure action="restart" delay="5 sec"/>
  <stoptimeout>30 sec</stoptimeout>
  <log mode="roll-by-size"/>
</service>
