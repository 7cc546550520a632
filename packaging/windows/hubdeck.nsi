; An installer for one user, which needs no administrator.
; The script `package` gives VERSION, OUTPUT and the folder FILES with -D.
Unicode true
; Debian's NSIS can make a 64-bit installer, which Wine runs without its 32-bit libraries.
!if /FileExists "${NSISDIR}\Stubs\zlib-amd64-unicode"
  Target amd64-unicode
!endif
Name "Hubdeck ${VERSION}"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\Hubdeck"
RequestExecutionLevel user
Icon "hubdeck.ico"
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Hubdeck"

Page directory
Page instfiles
UninstPage uninstConfirm
UninstPage instfiles

Section
  SetOutPath "$INSTDIR"
  File "${FILES}\*"
  File "hubdeck.ico"
  WriteUninstaller "$INSTDIR\uninstall.exe"
  CreateShortcut "$SMPROGRAMS\Hubdeck.lnk" "$INSTDIR\hubdeckw.exe" "" "$INSTDIR\hubdeck.ico"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "Hubdeck"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\hubdeck.ico"
  WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
SectionEnd

; Settings and the sandbox's data stay.
Section Uninstall
  Delete "$SMPROGRAMS\Hubdeck.lnk"
  Delete "$INSTDIR\hubdeck.exe"
  Delete "$INSTDIR\hubdeckw.exe"
  Delete "$INSTDIR\hubdeck.ico"
  Delete "$INSTDIR\Licences.txt"
  Delete "$INSTDIR\uninstall.exe"
  RMDir "$INSTDIR"
  DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
