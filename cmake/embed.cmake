# Writes the table of base/embedded.h.
# Usage: cmake -DROOT=dir -DFILES=a,b,c -DOUTPUT=file.c -P embed.cmake
string(REPLACE "," ";" files "${FILES}")
list(SORT files)
list(LENGTH files count)
set(arrays "")
set(rows "")
foreach(path IN LISTS files)
  string(MAKE_C_IDENTIFIER "${path}" name)
  file(READ "${ROOT}/${path}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND arrays "static const unsigned char ${name}[] = {${bytes}0};\n")
  string(APPEND rows "    {\"${path}\", (const char *)${name}},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"base/embedded.h\"\n${arrays}"
  "const Source embedded_files[] = {\n${rows}};\nconst int embedded_file_count = ${count};\n")
