<doxygenlayout version="1.0">
  <navindex>
    <tab type="mainpage" visible="yes" title=""/>
    <tab type="filelist" visible="yes" title="Headers" intro=""/>
    <tab type="globals" visible="yes" title="All names" intro=""/>
  </navindex>
  <!-- A header's own comment comes first, since its rules hold for all that follows. -->
  <file>
    <briefdescription visible="yes"/>
    <detaileddescription title="Description"/>
    <memberdecl>
      <classes visible="yes" title="Structs"/>
      <typedefs title=""/>
      <enums title=""/>
      <functions title=""/>
      <defines title=""/>
      <variables title=""/>
      <membergroups visible="yes"/>
    </memberdecl>
    <memberdef>
      <functions title=""/>
      <defines title=""/>
      <inlineclasses title="Struct Documentation"/>
      <typedefs title=""/>
      <enums title=""/>
      <variables title=""/>
    </memberdef>
  </file>
</doxygenlayout>
